"""`allotment doctor`: checks what Allotment depends on, and says how to fix each problem."""
