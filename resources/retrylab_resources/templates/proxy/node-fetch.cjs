// Sends Node's fetch through RetryLab. Node 22.21 and 24 do that by themselves, with
// NODE_USE_ENV_PROXY. Older versions have no such setting, so they get a dispatcher that tunnels.
"use strict";

if (globalThis.Headers && !process.allowedNodeEnvironmentFlags.has("--use-env-proxy")) {
  const http = require("node:http");
  const net = require("node:net");
  const tls = require("node:tls");
  const proxy = process.env.RETRYLAB_URL;
  const dispatcher = Symbol.for("undici.globalDispatcher.1");

  const connect = ({ protocol, hostname, port }, done) => {
    const secure = protocol === "https:";
    const host = hostname.replace(/^\[|\]$/g, "");
    const path = `${net.isIPv6(host) ? `[${host}]` : host}:${port || (secure ? 443 : 80)}`;
    const request = http.request(proxy, { method: "CONNECT", path, agent: false });
    request.setHeader("host", path).once("error", done).end();
    request.once("connect", (answer, tunnel) => {
      if (answer.statusCode !== 200) {
        tunnel.destroy();
        return done(new Error(`The proxy answered CONNECT with ${answer.statusCode}`));
      }
      if (!secure) return done(null, tunnel);
      const socket = tls.connect({ socket: tunnel, host, servername: net.isIP(host) ? "" : host });
      socket.once("error", done).once("secureConnect", () => done(null, socket.off("error", done)));
    });
  };

  new Headers(); // loads fetch, which makes the usual dispatcher
  if (proxy && globalThis[dispatcher]) {
    globalThis[dispatcher] = new globalThis[dispatcher].constructor({ connect });
  }
}
