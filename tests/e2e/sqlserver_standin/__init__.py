"""A stand-in for SQL Server on loopback, written from Microsoft's documentation.

It speaks TDS to a real driver, and parses, type-checks and runs the T-SQL that it gets. What it
does not know is an error. It has no locks, no optimiser and only a few collations.

    server      the listener, TLS, sign-in, and faults that tests ask for
    tds         the protocol's bytes
    session     one connection's settings and transaction
    statements  all that is not a query
    queries     SELECT and expressions
    catalog     the system views and functions
    database    tables, Change Tracking and CDC
    syntax      text to trees
    values      types, conversions and order
"""
