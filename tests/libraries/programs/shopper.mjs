// The shopper, on Node's libraries. See tests/libraries/shoppers.py.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

const base = process.env.RETRYLAB_URL;
const [library, calls, ...numbers] = process.argv.slice(2);
const [retries, attempts, waitMs, growth, timeout, keyed, hides] = numbers.map(Number);
const order = { item: "tea" };
const header = (key) => (key ? { "Idempotency-Key": key } : {});
const line = (writes) => (writes ? ["POST", `${base}/orders`] : ["GET", `${base}/cart`]);
const promised = (start) => new Promise((done, fail) => start((error, value) => (error ? fail(error) : done(value))));

const libraries = {
  async axios() {
    const { default: axios } = await import("axios");
    const { default: retry } = await import("axios-retry");
    retry(axios, { retries, retryCondition: () => true, retryDelay: retry.exponentialDelay, shouldResetTimeout: true });
    return (writes, key) => {
      const [method, url] = line(writes);
      return axios({ method, url, data: writes ? order : undefined, headers: header(key), timeout });
    };
  },
  async got() {
    const { default: got } = await import("got");
    const retry = { limit: retries, methods: ["GET", "POST"], backoffLimit: 200 };
    return (writes, key) => {
      const [method, url] = line(writes);
      return got(url, { method, json: writes ? order : undefined, headers: header(key), retry, timeout: { request: timeout } }).json();
    };
  },
  async ky() {
    const { default: ky } = await import("ky");
    const retry = { limit: retries, methods: ["get", "post"] };
    return (writes, key) => {
      const [method, url] = line(writes);
      return ky(url, { method, json: writes ? order : undefined, headers: header(key), retry, timeout }).json();
    };
  },
  async apollo() {
    const { ApolloClient, HttpLink, InMemoryCache, gql } = await import("@apollo/client");
    const { RetryLink } = await import("@apollo/client/link/retry");
    const timed = (url, options) => fetch(url, { ...options, signal: AbortSignal.timeout(timeout) });
    const http = new HttpLink({ uri: `${base}/graphql`, fetch: timed });
    const link = new RetryLink({ attempts: { max: retries + 1 }, delay: { initial: 50 } }).concat(http);
    const client = new ApolloClient({ link, cache: new InMemoryCache(), devtools: { enabled: false } });
    return (writes, key) =>
      writes
        ? client.mutate({ mutation: gql`mutation Buy { buy { id } }`, context: { headers: header(key) } })
        : client.query({ query: gql`query Cart { cart { id } }`, fetchPolicy: "no-cache" });
  },
  async jayson() {
    const { default: jayson } = await import("jayson");
    const { hostname, port } = new URL(base);
    return async (writes, key) => {
      const client = jayson.Client.http({ hostname, port, path: "/rpc", headers: header(key), timeout });
      const answer = await promised((then) => client.request(writes ? "createOrder" : "getCart", order, then));
      if (answer.error) throw new Error(answer.error.message);
    };
  },
  async grpcjs() {
    const { default: grpc } = await import("@grpc/grpc-js");
    const retryPolicy = { maxAttempts: retries + 1, initialBackoff: "0.2s", maxBackoff: "1s", backoffMultiplier: 2, retryableStatusCodes: ["UNAVAILABLE"] };
    const config = retries ? { methodConfig: [{ name: [{}], retryPolicy }] } : {};
    const client = new grpc.Client(new URL(base).host, grpc.credentials.createInsecure(), { "grpc.service_config": JSON.stringify(config) });
    return (writes, key) => {
      const metadata = new grpc.Metadata();
      if (key) metadata.set("idempotency-key", key);
      const method = `/shop.Orders/${writes ? "Create" : "GetCart"}`;
      const same = (bytes) => bytes;
      return promised((then) => client.makeUnaryRequest(method, same, same, Buffer.from("\n\x03tea"), metadata, { deadline: Date.now() + timeout }, then));
    };
  },
  async eventsource() {
    const { EventSource } = await import("eventsource");
    return () =>
      promised((then) => {
        const source = new EventSource(`${base}/feed`);
        source.onmessage = () => (source.close(), then());
        source.onerror = (error) => (retries && source.readyState !== 2) || (source.close(), then(error));
      });
  },
};

async function succeeds(send, name) {
  const key = keyed && name === "write" ? randomUUID() : "";
  for (let attempt = 0; attempt < attempts; attempt++) {
    if (attempt) await sleep(waitMs * growth ** (attempt - 1));
    try {
      await send(name === "write", key);
      return true;
    } catch (error) {
      console.error(String(error.message).slice(0, 200));
    }
  }
  return false;
}

const send = await libraries[library]();
let failed = false;
for (const name of calls.split(",")) {
  const worked = await succeeds(send, name);
  console.log(name, worked ? "worked" : "failed");
  failed ||= !worked && !(hides && name === "write");
}
await sleep(50); // as an app that goes on living would
process.exit(Number(failed));
