"""Prints the entry points of a pyproject.toml as a package's metadata lists them."""

import configparser
import pathlib
import sys
import tomllib

listing = configparser.ConfigParser()
project = tomllib.loads(pathlib.Path(sys.argv[1]).read_text())["project"]
listing.read_dict(project.get("entry-points", {}))
listing.write(sys.stdout)
