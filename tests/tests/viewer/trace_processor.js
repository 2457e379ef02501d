// Runs the trace processor of Perfetto's UI, which is built for a web worker, in Node. It gets the requests in a file, and
// its replies go to standard output.
const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");

const [bundle, requests] = process.argv.slice(2);

class XMLHttpRequest {
  open(_method, name) {
    this.response = fs.readFileSync(path.join(path.dirname(bundle), path.basename(name)));
  }
  send() {}
}

const worker = { WorkerGlobalScope: class {}, location: { href: `file://${bundle}` }, XMLHttpRequest };
Object.assign(worker, { self: worker, console: new console.Console(process.stderr) });
Object.assign(worker, { URL, TextDecoder, Uint8Array, crypto, performance, setTimeout, clearTimeout });
vm.runInNewContext(fs.readFileSync(bundle, "utf8"), worker);

const port = { postMessage: (reply) => process.stdout.write(reply) };
worker.onmessage({ data: port });
// It finishes starting once this script has returned.
setImmediate(() => port.onmessage({ data: fs.readFileSync(requests) }));
