"""An audit's result as files and pages."""
