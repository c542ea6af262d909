//! What shovels and federation links do with their settings.
