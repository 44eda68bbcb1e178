// Spares the Node SDK work whose result plumb does not use. Each shortcut applies only to version 3 of the
// SDK, and only where the SDK has the shape that the shortcut expects.
"use strict";

const fs = require("fs");
const Module = require("module");
const path = require("path");
const typescript = require("./typescript-cache.js");

const IN_SDK = /^(.*[\\/]@pulumi[\\/]pulumi)[\\/](?!node_modules|vendor)(.*)$/;
// Packages that the SDK loads at once and that few programs use.
const RARELY_USED =
    /^(@npmcli\/arborist|@opentelemetry\/(?!api$).*|@logdna\/tail-file|execa|fdir|got|js-yaml|normalize-package-data|read-package-tree)$/;
const COMPILER = /^typescript$|[\\/]vendor[\\/]typescript@/;
const TS_NODE = /^ts-node$|[\\/]vendor[\\/]ts-node@/;

function install(launch) {
    const load = Module._load;
    Module._load = function (request, parent, ...rest) {
        const standIn = [RARELY_USED, COMPILER, TS_NODE].find((pattern) => pattern.test(request));
        // A traced run needs its instrumentation in place before anything else loads.
        if (standIn === undefined || process.env.TRACEPARENT || placeInSdk(parent?.filename) === undefined) {
            return load.call(this, request, parent, ...rest);
        }
        const filename = Module._resolveFilename(request, parent);
        const real = () => load.call(Module, request, parent, ...rest);
        if (standIn === COMPILER) {
            return lazy(real, typescript.compilerStandIn(filename, real, launch.cache));
        }
        return lazy(real, standIn === TS_NODE ? typescript.tsNodeStandIn(filename, real, parent, launch.cache) : {});
    };

    const compile = Module.prototype._compile;
    Module.prototype._compile = function (source, filename, ...rest) {
        const place = placeInSdk(filename);
        const result = compile.call(this, place === undefined ? source : rewrite(place, source), filename, ...rest);
        if (place === "log/index.js" && !launch.debug) {
            // Each message would be a call to the engine, which drops it.
            replace(this.exports, "debug", async () => {});
        } else if (place === "runtime/closure/v8Hooks.js") {
            // An attached inspector slows every load. Serialising a closure attaches it anyway.
            replace(this.exports, "isInitializedAsync", async () => {});
        }
        return result;
    };
}

function rewrite(place, source) {
    if (place === "runtime/debuggable.js" && !process.env.PULUMI_DEBUG_PROMISE_LEAKS) {
        // A source-mapped stack trace for every promise, which only that variable shows.
        return source.replace("value: new Error().stack", 'value: ""');
    }
    if (place === "runtime/closure/v8Hooks.js" && source.includes("const scriptIdToUrlMap")) {
        // An inspector that attaches late is told of earlier scripts before the SDK listens.
        const listen = '.on("Debugger.scriptParsed", ({ params }) => scriptIdToUrlMap.set(params.scriptId, params.url))';
        return source.replace("inspectorSession.connect()", `inspectorSession${listen}.connect()`);
    }
    return source;
}

function replace(exports, name, replacement) {
    if (typeof Object.getOwnPropertyDescriptor(exports, name)?.value === "function") {
        exports[name] = replacement;
    }
}

const isKnownSdk = new Map();

/** The file's path inside an SDK of a known version, if it is in one. */
function placeInSdk(filename) {
    const [, root, place] = IN_SDK.exec(filename ?? "") ?? [];
    if (root !== undefined && !isKnownSdk.has(root)) {
        const { version } = JSON.parse(fs.readFileSync(path.join(root, "package.json"), "utf8"));
        isKnownSdk.set(root, /^v?3\./.test(version));
    }
    return isKnownSdk.get(root) ? place.replaceAll(path.sep, "/") : undefined;
}

/** A module that is loaded when something other than `known` is asked of it. */
function lazy(load, known) {
    let module;
    const loaded = () => (module ??= load());
    return new Proxy(function () {}, {
        get(_, name) {
            // This keeps TypeScript's import helpers from copying every member.
            if (name === "__esModule") {
                return true;
            }
            if (Object.hasOwn(known, name)) {
                return known[name];
            }
            return name === "default" && !loaded().__esModule ? loaded() : loaded()[name];
        },
        apply: (_, self, args) => Reflect.apply(loaded(), self, args),
        construct: (_, args) => Reflect.construct(loaded(), args),
    });
}

module.exports = { install };
