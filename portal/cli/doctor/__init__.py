"""`allotment doctor`: checks what Allotment depends on, and says how to mend what is wrong."""
