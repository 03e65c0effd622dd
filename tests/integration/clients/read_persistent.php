<?php
// read_persistent.php PORT SQL [PARAMETER]: prints the rows that mysqli reads on a reused connection.
$connect = fn() => new mysqli('p:127.0.0.1', 'app', 'secret', 'shop', (int) $argv[1]);
$first = $connect();
$first->query('SET sql_select_limit = 0');  // Reuse sends CHANGE_USER, which must undo this.
$first->close();
var_export($connect()->execute_query($argv[2], array_slice($argv, 3))->fetch_all(MYSQLI_ASSOC));
