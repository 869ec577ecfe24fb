// Uses a Hrana server through the official libSQL client, and prints what it is told.
import { createClient } from "@libsql/client/http";

const [url, authToken, expiredToken] = process.argv.slice(2);
const client = createClient({ url, authToken, intMode: "bigint" });
await client.executeMultiple("CREATE TABLE t (n INTEGER PRIMARY KEY); INSERT INTO t VALUES (1)");

const [row] = (await client.execute("SELECT ?, ?, ?, ?, ?", [9223372036854775807n, new Uint8Array([0, 255]), 1.5, null, "é"])).rows;
console.log(`${row[0]} ${new Uint8Array(row[1])} ${row[2]} ${row[3]} ${row[4]}`);

await client.batch(["INSERT INTO t VALUES (2)", "INSERT INTO t VALUES (1)"], "write").catch((error) => console.log("batch failed:", error.code));
for (const end of ["rollback", "commit"]) {
  const transaction = await client.transaction("write");
  await transaction.execute({ sql: "INSERT INTO t VALUES (:n)", args: { n: 3n } });
  await transaction[end]();
}
console.log("rows:", String((await client.execute("SELECT count(*) FROM t")).rows[0][0]));

await createClient({ url, authToken: expiredToken }).execute("SELECT 1").catch((error) => console.log("expired:", error.cause.status));
