"""Injection-recovery studies. This imports nothing, since workers and readers each need only a part."""
