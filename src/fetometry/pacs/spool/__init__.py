"""What the node has received and has yet to send, kept so that a crash loses and repeats nothing.

A file is on disk before the database names it, and is deleted only after it no longer does.
Names are hashes, so nothing from the wire becomes a path. Whatever quotes a header is a file:
SQLite can keep pieces of deleted rows, even with `secure_delete`.
"""
