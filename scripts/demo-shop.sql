-- The sample shop of scripts/demo. seq_1_to_N is MariaDB's table of the numbers from 1 to N.
CREATE DATABASE shop;
USE shop;

CREATE TABLE products (
  id INT PRIMARY KEY,
  name VARCHAR(40) NOT NULL,
  category VARCHAR(20) NOT NULL,
  price DECIMAL(8, 2) NOT NULL
);
INSERT INTO products
SELECT seq, CONCAT('Product ', seq), ELT(1 + seq % 4, 'Books', 'Garden', 'Kitchen', 'Toys'), 2 + seq * 37 % 9000 / 100
FROM seq_1_to_1000;

CREATE TABLE orders (
  id INT PRIMARY KEY AUTO_INCREMENT,
  customer_id INT NOT NULL,
  product_id INT NOT NULL,
  quantity INT NOT NULL
);
INSERT INTO orders
SELECT seq, 1 + CRC32(seq) % 20000, 1 + CRC32(-seq) % 1000, 1 + seq % 3 FROM seq_1_to_200000;
