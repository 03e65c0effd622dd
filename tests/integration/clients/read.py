"""read.py PORT SQL [PARAMETER]: prints the rows that PyMySQL reads."""

import sys

import pymysql

port, sql, *parameters = sys.argv[1:]
with pymysql.connect(host="127.0.0.1", port=int(port), user="app", password="secret", db="shop") as link:
    cursor = link.cursor()
    # Autocommit is off, and the first read of a transaction goes to the server to take its snapshot.
    cursor.execute("SELECT * FROM visitors")
    cursor.execute(sql.replace("?", "%s"), parameters)
    print(cursor.description, cursor.fetchall())
