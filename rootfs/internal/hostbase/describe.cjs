// Prints, as JSON, where this Node and its files are.

// biome-ignore lint/style/useNodejsImportProtocol: the host may have a Node from before that prefix
const path = require("path");

const prefix = path.resolve(process.execPath, "../..");
// Distributions keep some of Node's built-in modules in files of their own.
const builtins = JSON.stringify(process.config).match(/NODE_SHARED_BUILTIN_\w+=[^"\\]+/g) || [];
const answer = {
  exe: process.execPath,
  version: process.versions.node,
  prefix,
  data: builtins.map((define) => path.dirname(define.slice(define.indexOf("=") + 1))),
  sites: [`${prefix}/lib/node_modules`, `${prefix}/share/nodejs`],
};
console.log(JSON.stringify(answer));
