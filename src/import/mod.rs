//! Files to armatures: one module per format. No format's rule leaks past its module.
