"""The sweep, and all of the LLVM code. `ldarepro.gibbs` explains the memory layout."""
