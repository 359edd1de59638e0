"""What the benchmarks share: peers' environments, inputs, fresh processes and tables.

A benchmark is a script beside this package. It takes the options of `options.parser`, builds one
`processes.Entrant` per library, gives them to `processes.race` and prints `tables.comparison`.
At their top, its modules import only NumPy and the standard library, which every peer has.
"""
