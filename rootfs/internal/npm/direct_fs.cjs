// Has npm's file operations run at once, and not on Node's pool of threads. All of a build's files are in memory,
// so the way to a thread and back takes several times as many system calls as the work does.
const fs = require('node:fs');

/** @typedef {(...args: unknown[]) => unknown} Operation */

/** @type {(name: string) => Operation} */
const blocking = (name) => Reflect.get(fs, `${name}Sync`);

/**
 * @param {object} owner
 * @param {string} name
 * @param {(real: Operation, args: unknown[]) => unknown} handle
 */
function replace(owner, name, handle) {
  Reflect.set(owner, name, new Proxy(Reflect.get(owner, name), { apply: (real, _self, args) => handle(real, args) }));
}

for (const name of ['open', 'close', 'write', 'writev', 'stat', 'lstat', 'mkdir', 'futimes', 'utimes']) {
  replace(fs, name, (real, args) => {
    const done = args.at(-1);
    if (typeof done !== 'function') return real(...args);
    try {
      const result = blocking(name)(...args.slice(0, -1));
      process.nextTick(done, null, result, args[1]);
    } catch (error) {
      process.nextTick(done, error);
    }
  });
}

for (const name of ['readFile', 'appendFile', 'readdir', 'stat', 'lstat', 'access', 'mkdir', 'rename']) {
  replace(fs.promises, name, async (real, args) => (typeof args[0] === 'string' ? blocking(name) : real)(...args));
}

// The process is too short-lived for the optimising compiler to pay.
require('node:v8').setFlagsFromString('--no-opt');
