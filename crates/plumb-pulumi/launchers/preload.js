// Loaded through NODE_OPTIONS before a program or a provider. Its settings arrive as JSON in PLUMB_LAUNCH.
"use strict";

if (require("worker_threads").isMainThread && process.env.PLUMB_LAUNCH) {
    const launch = JSON.parse(process.env.PLUMB_LAUNCH);
    // What the program starts must not inherit any of this.
    delete process.env.PLUMB_LAUNCH;
    if (launch.nodeOptions === null) {
        delete process.env.NODE_OPTIONS;
    } else {
        process.env.NODE_OPTIONS = launch.nodeOptions;
    }
    require("./code-cache.js").install(launch.cache);
    require("./sdk-shortcuts.js").install(launch);
}
