// Makes calls through exported axios set-ups. builds.py describes the arguments and the output.
import dns from "node:dns";
import net from "node:net";
import { setTimeout as pause } from "node:timers/promises";
import axios from "axios";

const lookup = dns.lookup;
dns.lookup = (host, options, done) =>
  host.endsWith(".invalid") ? setImmediate(done, Object.assign(new Error(host), { code: "ENOTFOUND" })) : lookup(host, options, done);

delete globalThis.crypto; // as in React Native

async function play(job, number) {
  const [index, ...steps] = job.split(" ");
  const { withRetryPolicy } = await import(`./p${index}/retryPolicy.mjs`);
  const client = withRetryPolicy(axios.create(steps.includes("use=fetch") ? { adapter: "fetch" } : {}));
  let waits;
  client.interceptors.request.use((config) => {
    if (config["axios-retry"]?.retryCount) waits.push(config.waitMs ?? null);
    return config;
  });
  for (const [verb, value] of steps.map((step) => step.split(/=(.*)/))) {
    if (verb === "pause") await pause(Number(value));
    if (verb !== verb.toUpperCase()) continue;
    waits = [];
    const method = verb.replace("KEYED_", "");
    const response = await client
      .request({
        method,
        url: value,
        data: method === "POST" ? "order" : undefined,
        headers: verb.startsWith("KEYED_") ? { "Idempotency-Key": "typed" } : {},
      })
      .catch((error) => error.response);
    const result = response?.data === undefined ? "error" : response.status;
    console.log(JSON.stringify({ job: number, result, waits }));
  }
}

function serve(index, method) {
  const call = (asker) => asker.once("data", (url) => play(`${index} ${method}=${url}`.trim(), 0).then(() => asker.end()));
  const listener = net.createServer(call).listen(0, "127.0.0.1", () => console.log(`${listener.address().port}`));
}

const jobs = process.argv.slice(2);
if (jobs[0] === "serve") serve(jobs[1], jobs[2]);
else await Promise.all(jobs.map(play));
