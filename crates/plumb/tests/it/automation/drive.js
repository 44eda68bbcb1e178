// Drives whatever is named `pulumi` on PATH through the published Node Automation API.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const pulumi = require("@pulumi/pulumi");
const auto = require("@pulumi/pulumi/automation");

async function program() {
    const config = new pulumi.Config();
    new pulumi.CustomResource("plumb:index:File", "file", {
        path: path.resolve("inline.txt"),
        content: config.require("text"),
    });
    return { plain: config.require("text"), hidden: config.requireSecret("token") };
}

const inline = { stackName: "dev", projectName: "inline", program };

const stories = {
    async imports() {
        fs.writeFileSync("found.txt", "found");
        const stack = await auto.LocalWorkspace.createStack(inline);
        const resources = [{ type: "plumb:index:File", name: "found", id: path.resolve("found.txt") }];
        assert.match((await stack.import({ resources })).generatedCode, /const found = new plumb\.File\(/);
        assert.equal((await stack.import({ resources, generateCode: false })).summary.result, "succeeded");
    },

    async inline_life() {
        await assert.rejects(auto.LocalWorkspace.selectStack(inline), auto.StackNotFoundError);
        const stack = await auto.LocalWorkspace.createOrSelectStack(inline);
        await assert.rejects(auto.LocalWorkspace.createStack(inline), auto.StackAlreadyExistsError);
        await stack.setAllConfig({ text: { value: "one" }, token: { value: "hush-token", secret: true } });
        assert.deepEqual(await stack.getConfig("token"), { value: "hush-token", secret: true });
        assert.equal((await stack.preview()).changeSummary.create, 2);

        const events = [];
        const up = await stack.up({ onEvent: (event) => events.push(event), userAgent: "tests" });
        assert.equal(fs.readFileSync("inline.txt", "utf8"), "one");
        assert.ok(events.some((event) => event.resOutputsEvent) && events.some((event) => event.summaryEvent));
        assert.deepEqual(up.outputs, {
            plain: { value: "one", secret: false },
            hidden: { value: "hush-token", secret: true },
        });
        assert.deepEqual([up.summary.kind, up.summary.result], ["update", "succeeded"]);

        await stack.removeConfig("text");
        assert.equal((await stack.refreshConfig())["inline:text"].value, "one");
        await assert.rejects(stack.up({ program: () => Promise.reject(new Error("on purpose")) }), /on purpose/);
        assert.equal((await stack.refresh()).summary.kind, "refresh");
        await stack.importStack(await stack.exportStack());
        await stack.cancel();
        assert.equal((await stack.destroy()).summary.resourceChanges.delete, 2);
        await stack.workspace.removeStack("dev");
        assert.deepEqual(await stack.workspace.listStacks(), []);
    },

    async local_life() {
        const stack = await auto.LocalWorkspace.createStack({ stackName: "dev", workDir: "." });
        await stack.setConfig("name", { value: "Node" });
        await stack.setTag("team", "core");
        assert.equal(await stack.getTag("team"), "core");
        assert.ok((await stack.up({ suppressProgress: true })).outputs.token.secret);
        assert.equal(fs.readFileSync("greeting.txt", "utf8"), "Hello, Node!\n");
        assert.deepEqual((await stack.preview({ refresh: true, expectNoChanges: true })).changeSummary, { same: 3 });
        assert.equal((await stack.workspace.stack()).name, "dev");
        assert.equal((await stack.workspace.whoAmI()).url, process.env.PULUMI_BACKEND_URL);
        fs.writeFileSync("index.ts", 'throw new Error("on purpose");');
        await assert.rejects(stack.preview(), /failed with an unhandled exception/);
        await stack.destroy();
        assert.deepEqual((await stack.history()).map((update) => update.kind), ["destroy", "update"]);
    },
};

// A promise that is never settled lets Node exit with no error, so success must be declared.
process.exitCode = 1;
stories[process.argv[2]]().then(() => (process.exitCode = 0));
