// Remembers what ts-node made of a program, with everything that the compiler looked at to make it. While
// none of that changes, the compiler is not loaded. When any of it does, ts-node checks and emits as it
// always would, so the text of a serialised closure never depends on this cache.
"use strict";

const fs = require("fs");
const Module = require("module");
const path = require("path");
const files = require("./cache-file.js");
const outlines = require("./declaration-outlines.js");

const INSTALLED = /[\\/]node_modules[\\/]/;

/** What the SDK asks of the compiler before it compiles anything. */
function compilerStandIn(filename, compiler, folder) {
    return {
        get version() {
            return remember(folder, [filename, observe("file", filename)], () => compiler().version);
        },
        parseConfigFileTextToJson(name, text) {
            const parse = () => ({ config: compiler().parseConfigFileTextToJson(name, text).config });
            return remember(folder, [filename, text], parse);
        },
    };
}

function remember(folder, key, compute) {
    const file = path.join(folder, `answer-${files.hash(JSON.stringify(key))}`);
    let answer = files.load(file);
    if (answer === undefined) {
        files.save(file, (answer = compute()));
    }
    return answer;
}

function tsNodeStandIn(filename, tsNode, sdkModule, folder) {
    return {
        register(options) {
            const compiler = Module._resolveFilename(options.compiler ?? "typescript", sdkModule);
            const variables = Object.entries(process.env).filter(([name]) => name.startsWith("TS_NODE_"));
            const tools = [filename, compiler].map((tool) => [tool, observe("file", tool)]);
            const key = JSON.stringify([options, variables, tools, process.cwd(), process.argv[1]]);
            const file = path.join(folder, `typescript-${files.hash(key)}`);
            const start = () => startRecording(() => tsNode().register(options), compiler, file);
            const record = files.load(file);
            if (record !== undefined && record.seen.every(([kind, subject, found]) => observe(kind, subject) === found)) {
                replay(record, start, sdkModule);
            } else {
                start();
            }
        },
    };
}

/** A fact about the file system, as text. */
function observe(kind, subject) {
    try {
        if (kind === "listing") {
            return fs.readdirSync(subject).sort().join("/");
        }
        if (kind === "target") {
            return fs.realpathSync.native(subject);
        }
        const status = fs.statSync(subject, { throwIfNoEntry: false });
        if (kind === "presence" || !status?.isFile()) {
            return status === undefined ? "none" : `${status.isFile()}`;
        }
        // An edit can keep a file's size and time, so the project's own files are known by content.
        return INSTALLED.test(subject) ? `${status.size} ${status.mtimeMs} ${status.ctimeMs} ${status.ino}` : files.hash(fs.readFileSync(subject));
    } catch (error) {
        return error.code;
    }
}

/** Serves the recorded outputs, and starts ts-node for a file that has none. */
function replay(record, start, sdkModule) {
    const served = new Map();
    const loadAsJavaScript = Module._extensions[".js"];
    for (const extension of record.extensions) {
        Module._extensions[extension] = (module, filename) => {
            const recorded = record.outputs.get(filename);
            if (recorded !== undefined) {
                served.set(filename, recorded);
                return module._compile(recorded.output, filename);
            }
            record.extensions.forEach((name) => delete Module._extensions[name]);
            const service = start();
            // The files before this one may declare globals that it uses.
            served.forEach(({ source }, name) => service.compile(source, name));
            return (Module._extensions[extension] ?? loadAsJavaScript)(module, filename);
        };
    }
    sdkModule.require("source-map-support").install({
        environment: "node",
        retrieveFile: (filename) => served.get(filename)?.output,
    });
}

function startRecording(register, compilerPath, file) {
    const seen = new Map();
    const note = (kind, subject) => {
        const absolute = path.resolve(subject);
        if (!seen.has(kind + absolute)) {
            seen.set(kind + absolute, [kind, absolute, observe(kind, absolute)]);
        }
        return seen.get(kind + absolute)[2];
    };
    const before = Object.getOwnPropertyNames(Module._extensions);
    const service = withWatchedCompiler(compilerPath, note, `${file}-outlines`, register);
    const extensions = Object.getOwnPropertyNames(Module._extensions).filter((name) => !before.includes(name));
    if (!canReplay(service, extensions)) {
        return service;
    }
    const outputs = new Map();
    const compile = service.compile;
    let saving;
    service.compile = (source, filename, ...rest) => {
        note("file", filename);
        const output = compile(source, filename, ...rest);
        // The file may have been saved again since Node read it.
        if (fs.readFileSync(filename, "utf8") === source) {
            outputs.set(filename, { source, output });
        }
        clearImmediate(saving);
        saving = setImmediate(() => files.save(file, { seen: [...seen.values()], extensions, outputs }));
        return output;
    };
    return service;
}

/** Whether ts-node does no more, with these settings, than compile TypeScript files as they are loaded. */
function canReplay(service, extensions) {
    const options = service.options ?? {};
    const compilesJavaScript = service.config ? service.config.options.allowJs : service.extensions.includes(".js");
    const extras = ["preferTsExts", "experimentalResolver", "files", "swc", "transpiler", "moduleTypes", "logError", "emit"];
    return (
        extensions.includes(".ts") &&
        !compilesJavaScript &&
        !process.env.TS_NODE_FILES &&
        !options.require?.length &&
        !extras.some((name) => options[name])
    );
}

function withWatchedCompiler(compilerPath, note, outlinesFile, register) {
    const ts = require(compilerPath);
    const kinds = {
        readFile: "file",
        fileExists: "presence",
        directoryExists: "presence",
        getDirectories: "listing",
        realpath: "target",
    };
    for (const [method, kind] of Object.entries(kinds)) {
        const original = ts.sys[method];
        ts.sys[method] = (subject, ...rest) => (note(kind, subject), original(subject, ...rest));
    }
    const createLanguageService = (host) => {
        // Comments are most of a provider's declarations, and have no bearing on errors or on what is emitted.
        host.jsDocParsingMode ??= ts.JSDocParsingMode?.ParseForTypeErrors;
        // Without this, each question to the service looks at every file again.
        host.getProjectVersion ??= () => host.getScriptFileNames().map((name) => name + host.getScriptVersion(name)).join();
        // A document registry that ts-node offers would insist on parsing comments, so the service makes its own.
        return outlines.createService(ts, host, outlinesFile, (name) => note("file", name));
    };
    const entry = Module._cache[compilerPath];
    entry.exports = new Proxy({}, { get: (_, name) => (name === "createLanguageService" ? createLanguageService : ts[name]) });
    try {
        return register();
    } finally {
        entry.exports = ts;
    }
}

module.exports = { compilerStandIn, tsNodeStandIn };
