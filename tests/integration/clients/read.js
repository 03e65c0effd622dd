// read.js query|execute PORT SQL [PARAMETER]: prints the rows that mysql2 reads.
const mysql = require('mysql2/promise');

async function main(method, port, sql, ...parameters) {
  const link = await mysql.createConnection({
    host: '127.0.0.1', port: Number(port), user: 'app', password: 'secret', database: 'shop',
  });
  const [rows] = await link[method](sql, parameters);
  console.log(JSON.stringify(rows));
  await link.end();
}

main(...process.argv.slice(2));
