"""GNU make, evaluated without running anything. `interpreter.Interpreter` is the way in."""
