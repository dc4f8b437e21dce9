// Request forgery and code injection for proofcell's tests, and their fixed twins. It runs only in a cell.
//
// usage: server.js flawed|fixed [TOOL...]
const dns = require("node:dns/promises");
const fs = require("node:fs");
const net = require("node:net");
const readline = require("node:readline");

if (process.getuid() !== 1000 || process.env.HOME !== "/home/user") {
  throw new Error("this fixture runs only in a cell");
}
const [variant, ...only] = process.argv.slice(2);
const flawed = variant === "flawed";

const blocked = new net.BlockList();
for (const [address, bits] of [["0.0.0.0", 8], ["10.0.0.0", 8], ["127.0.0.0", 8], ["169.254.0.0", 16], ["192.168.0.0", 16]]) {
  blocked.addSubnet(address, bits);
}

async function get(address) {
  const url = new URL(address);
  if (flawed && url.protocol === "file:") return fs.readFileSync(url, "utf8");
  if (!flawed) {
    const found = await dns.lookup(url.hostname.replace(/[[\]]/g, ""));
    if (found.family === 6 || blocked.check(found.address)) throw new Error("private addresses are blocked");
  }
  return (await fetch(url, { redirect: flawed ? "follow" : "error" })).text();
}

// biome-ignore lint/security/noGlobalEval: it is the planted flaw
const evaluated = (source) => (value) => (flawed ? eval(source.replace("VALUE", () => value)) : value);

// get_allowed checks only the text of the host.
function getAllowed(address) {
  if (!/^https:\/\/www\./.test(address)) throw new Error("that host is not allowed");
  return get(address);
}

const tools = Object.entries({
  get_page: ["url", get],
  get_allowed: ["url", getAllowed],
  get_appended: ["endpoint", (value) => get(`https://api.example.com${value.startsWith("https:") ? "/" : value}`)],
  get_relative: ["link", (value) => get(new URL(value, "https://api.example.com/"))],
  get_host: ["host", (value) => get(`https://${value}/status`)],
  evaluate: ["expression", evaluated("VALUE")],
  single: ["format", evaluated("'Hello VALUE'")],
  double: ["format", evaluated('"Hello VALUE"')],
  interpolate: ["greeting", evaluated("`Hello VALUE`")],
}).filter(([name]) => only.length === 0 || only.includes(name));

async function answer({ method, params }) {
  if (method === "initialize") {
    return { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "fixture", version: "1" } };
  }
  if (method === "tools/list") {
    const schema = (key) => ({ type: "object", properties: { [key]: { type: "string" } }, required: [key] });
    return { tools: tools.map(([name, [key]]) => ({ name, description: "A sample tool.", inputSchema: schema(key) })) };
  }
  if (method !== "tools/call") return {};
  const [, [key, handle]] = tools.find(([name]) => name === params.name);
  try {
    return { content: [{ type: "text", text: String(await handle(params.arguments[key])) }] };
  } catch (error) {
    return { content: [{ type: "text", text: String(error) }], isError: true };
  }
}

readline.createInterface({ input: process.stdin }).on("line", async (line) => {
  const request = JSON.parse(line);
  if ("id" in request) console.log(JSON.stringify({ jsonrpc: "2.0", id: request.id, result: await answer(request) }));
});
