"""Random whole programs, checked against NumPy and against the plain-loops lowering.

    python -m tests.fuzz.programs [--count N] [--seed S] [--jobs J] [--reference SHARE]

| Module     | Job                                                                  |
|------------|----------------------------------------------------------------------|
| `program`  | A program as data: inputs, lines of Python, and how it is called     |
| `generate` | The program of a seed: a `draft`, to which `recipes` add statements  |
| `oracle`   | Einloom's functions in NumPy, with a bound on what rounding may move |
| `memory`   | Arrays of any layout between pages that fault                        |
| `check`    | Compiles, calls and compares                                         |
| `worker`   | Does so in a process that may crash                                  |
| `shrink`   | Makes a failing program small                                        |
"""
