"""The rules. Each is a pure function of an object, a spec and some facts, in a file of its own."""
