<?php
// read.php emulated|native PORT SQL [PARAMETER]: prints the rows that PDO reads.
[, $mode, $port, $sql] = $argv;
$options = $mode === 'native' ? [PDO::ATTR_EMULATE_PREPARES => false] : [];
$link = new PDO("mysql:host=127.0.0.1;port=$port;dbname=shop", 'app', 'secret', $options);
$statement = $link->prepare($sql);
$statement->execute(array_slice($argv, 4));
var_export($statement->fetchAll(PDO::FETCH_ASSOC));
