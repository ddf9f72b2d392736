"""Reading Postman's scripts without running them.

A script is walked once from top to bottom. Each expression becomes a symbol that says what it
stands for, such as "the answer's JSON at $.user.token", so any chain of aliases is followed.
"""
