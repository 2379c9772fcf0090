"""Taking a real model apart: inputs for it, the calls that those lead to, and small models cut out of it."""
