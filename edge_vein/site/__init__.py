"""Several doors that share one directory through PostgreSQL. docs/site.md describes how."""
