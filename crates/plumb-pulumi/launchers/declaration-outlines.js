// Most of a type check is parsing installed declarations that the program never uses. The compiler is given
// such a file as an outline: its imports alone, so that the same files make up the program, in the same order.
// If the checker looks inside an outline, its answer is thrown away and it is asked again with the whole file.
"use strict";

const files = require("./cache-file.js");

// The checker learns about a module only through `symbol.exports` in these versions.
const KNOWN_COMPILER = /^(3\.[89]|[45]\.\d+|6\.0)\./;
const INSTALLED_DECLARATIONS = /\/node_modules\/.*\.d\.[cm]?ts$/;
// Each retry can reveal more imports that matter. After this many in a run, it is cheaper to read everything.
const MOST_RETRIES = 8;

/** A language service that keeps its outlines in `file`. `identify` gives a text that changes when a file does. */
function createService(ts, host, file, identify) {
    if (!KNOWN_COMPILER.test(ts.version)) {
        return ts.createLanguageService(host);
    }
    const outlines = new Outlines(ts, file, identify);
    const registry = ts.createDocumentRegistry(
        host.useCaseSensitiveFileNames?.(),
        host.getCurrentDirectory(),
        host.jsDocParsingMode,
    );
    for (const method of ["acquireDocumentWithKey", "updateDocumentWithKey"]) {
        const original = registry[method];
        registry[method] = (...request) => outlines.watch(original(...request));
    }
    const { offered } = outlines;
    let retries = 0;
    const outlinedHost = {
        __proto__: host,
        getProjectVersion: () => `${host.getProjectVersion()} ${retries}`,
        getScriptVersion: (name) => (offered.has(name) ? "outline" : host.getScriptVersion(name)),
        getScriptSnapshot: (name) =>
            offered.has(name) ? ts.ScriptSnapshot.fromString(offered.get(name)) : host.getScriptSnapshot(name),
    };
    const service = ts.createLanguageService(outlinedHost, registry);
    const ask = (method, ...question) => {
        let answer = service[method](...question);
        while (outlines.withdrawUsed()) {
            if (++retries > MOST_RETRIES) {
                offered.clear();
            }
            answer = service[method](...question);
        }
        outlines.sawErrors ||= method === "getSemanticDiagnostics" && answer.length > 0;
        outlines.saveSoon();
        return answer;
    };
    return new Proxy(service, { get: (_, method) => ask.bind(undefined, method) });
}

class Outlines {
    /** The outlines that stand for their files in this run, by file name. */
    offered = new Map();
    /** The files whose exports the checker has read. */
    used = new Set();
    watched = new WeakSet();
    /** Files that were parsed whole, and have no entry yet. */
    fresh = [];
    sawErrors = false;

    constructor(ts, file, identify) {
        Object.assign(this, { ts, file, identify });
        this.entries = files.load(file) ?? new Map();
        for (const [name, { identity, text, wasUsed }] of this.entries) {
            if (identity !== identify(name)) {
                this.entries.delete(name);
            } else if (text !== undefined && !wasUsed) {
                this.offered.set(name, text);
            }
        }
    }

    watch(source) {
        if (INSTALLED_DECLARATIONS.test(source.fileName) && !this.watched.has(source)) {
            this.watched.add(source);
            onUse(source, () => this.used.add(source.fileName));
            if (!this.entries.has(source.fileName)) {
                this.fresh.push(source);
            }
        }
        return source;
    }

    /** Stops offering the outlines that the checker has used, and says whether there were any. */
    withdrawUsed() {
        return [...this.used].filter((name) => this.offered.delete(name)).length > 0;
    }

    saveSoon() {
        for (const source of this.fresh.splice(0)) {
            this.entries.set(source.fileName, { identity: this.identify(source.fileName), text: outline(this.ts, source) });
        }
        clearImmediate(this.saving);
        this.saving = setImmediate(() => {
            for (const [name, entry] of this.entries) {
                // A failed check says little about the next: it stops early, and may search every module to word an error.
                if (!this.sawErrors || entry.wasUsed === undefined) {
                    entry.wasUsed = this.used.has(name);
                }
            }
            files.save(this.file, this.entries);
        });
    }
}

/** Calls back when something other than the binder reads what a module exports. */
function onUse(source, callback) {
    let symbol;
    const watchExports = () => {
        let exports = symbol.exports;
        const get = () => {
            // The binder sets this last.
            if (source.symbolCount > 0) {
                callback();
            }
            return exports;
        };
        Object.defineProperty(symbol, "exports", { get, set: (table) => (exports = table), enumerable: true, configurable: true });
    };
    const set = (bound) => (symbol = bound) && watchExports();
    Object.defineProperty(source, "symbol", { get: () => symbol, set, enumerable: true });
}

/** The file's references and imports, or undefined if it has an effect on files that do not use its exports. */
function outline(ts, source) {
    const reachesOutside = (statement) =>
        ts.isNamespaceExportDeclaration(statement) ||
        (ts.isModuleDeclaration(statement) && (ts.isStringLiteral(statement.name) || statement.flags & ts.NodeFlags.GlobalAugmentation));
    if (!ts.isExternalModule(source) || source.statements.some(reachesOutside) || source.imports === undefined) {
        return undefined;
    }
    // An attribute of an import can change the file that it means.
    if (source.imports.length > 0 && source.text.includes("resolution-mode")) {
        return undefined;
    }
    const comments = (ts.getLeadingCommentRanges(source.text, 0) ?? []).map(({ pos, end }) => source.text.slice(pos, end));
    const imports = source.imports.map(({ text, parent }, index) =>
        ts.isExternalModuleReference(parent) ? `import _${index} = require(${JSON.stringify(text)});` : `import ${JSON.stringify(text)};`,
    );
    return [...comments.filter((comment) => comment.startsWith("///")), ...imports, "export {};"].join("\n");
}

module.exports = { createService };
