"""Programs that use Einloom as its users would. Each runs as a script."""
