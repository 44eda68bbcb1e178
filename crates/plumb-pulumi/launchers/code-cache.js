// Keeps V8's compiled code for installed packages from one run to the next. Node's own compile cache is
// written at exit, which a provider never reaches.
"use strict";

const Module = require("module");
const path = require("path");
const v8 = require("v8");
const vm = require("vm");
const files = require("./cache-file.js");

const INSTALLED = `${path.sep}node_modules${path.sep}`;
const COMPILER = /[\\/]typescript([\\/]lib|@[\d.]+)[\\/]typescript\.js$/;
// Loading is taken to be over when no module has been compiled for this many milliseconds.
const QUIET = 200;

function install(folder) {
    // A debugger, a coverage tool and Node's source maps all need Node's own compilation.
    const options = `${process.execArgv.join(" ")} ${process.env.NODE_OPTIONS ?? ""}`;
    if (/--inspect|--enable-source-maps|--require|--import|-r\b/.test(options) || process.env.NODE_V8_COVERAGE) {
        return;
    }
    // The SDK sets this later, and V8 refuses code that was compiled under other flags.
    v8.setFlagsFromString("--allow-natives-syntax");
    const open = (owner) => new CodeCache(path.join(folder, `code-${files.hash(process.version + owner)}`));
    const cache = open(process.argv[1]);
    const compileInNode = Module.prototype._compile;
    Module.prototype._compile = function (source, filename, format, ...rest) {
        // Only Node can give a module `import()`, or load one that is an ES module. The compiler has it only in
        // messages. Its code is large and only needed after an edit, so it has a file of its own.
        const isCompiler = COMPILER.test(filename);
        const isPlain = filename.includes(INSTALLED) && (format ?? "commonjs") === "commonjs" && (isCompiler || !/\bimport\s*\(/.test(source));
        const body = isPlain ? (isCompiler ? open(filename) : cache).compile(source, filename) : undefined;
        if (body === undefined) {
            return compileInNode.call(this, source, filename, format, ...rest);
        }
        return body.call(this.exports, this.exports, requireFor(this), this, filename, path.dirname(filename));
    };
}

class CodeCache {
    constructor(file) {
        this.file = file;
        this.stored = files.load(file) ?? new Map();
        this.fresh = new Map();
        process.on("exit", () => this.save());
    }

    /** The module's body as a function, or undefined if it is not a valid CommonJS script. */
    compile(source, filename) {
        const hash = files.hash(source);
        const entry = this.stored.get(filename);
        const cachedData = entry?.hash === hash ? entry.code : undefined;
        let script;
        try {
            script = new vm.Script(Module.wrap(source), { filename, cachedData });
        } catch {
            return undefined;
        }
        if (cachedData === undefined || script.cachedDataRejected) {
            this.fresh.set(filename, { hash, script });
            this.timer = this.timer?.refresh() ?? setTimeout(() => this.save(), QUIET).unref();
        }
        return script.runInThisContext();
    }

    save() {
        for (const [filename, { hash, script }] of this.fresh) {
            this.stored.set(filename, { hash, code: script.createCachedData() });
        }
        if (this.fresh.size > 0) {
            files.save(this.file, this.stored);
        }
        this.fresh.clear();
    }
}

function requireFor(module) {
    const require = (request) => module.require(request);
    require.resolve = (request, options) => Module._resolveFilename(request, module, false, options);
    require.resolve.paths = (request) => Module._resolveLookupPaths(request, module);
    return Object.assign(require, { main: process.mainModule, extensions: Module._extensions, cache: Module._cache });
}

module.exports = { install };
