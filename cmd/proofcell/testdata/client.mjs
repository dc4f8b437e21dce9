// Calls one tool of a stdio server with the official TypeScript SDK, and prints what came back.
// Arguments: the tool, its arguments as JSON, and the server's command.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [name, json, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }), { timeout: 300_000 });
const { tools } = await client.listTools();
const result = await client.callTool({ name, arguments: JSON.parse(json) });
console.log(tools.map((tool) => tool.name).join(" "), result.isError ? "failed:" : "said:", result.content[0].text);
await client.close();
