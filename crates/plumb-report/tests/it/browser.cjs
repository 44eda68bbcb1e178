const assert = require("node:assert/strict");
const path = require("node:path");
const { after, before, test } = require("node:test");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

let browser;
before(async () => {
  const args = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args });
});
after(() => browser.close());

/** Runs `use` on a report, which must make no request, raise no error and open no dialog. */
async function visit(name, use, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 812 }, offline: true, ...options });
  const url = pathToFileURL(path.join(process.env.PAGES, `${name}.html`)).href;
  const troubles = [];
  page.on("request", (request) => request.url() !== url && troubles.push(request.url()));
  page.on("pageerror", (error) => troubles.push(error.message));
  page.on("console", (message) => troubles.push(message.text()));
  page.on("dialog", (dialog) => troubles.push("a dialog") && dialog.dismiss());
  await page.goto(url);
  await use(page, (selector) => page.locator(selector).allTextContents());
  assert.deepEqual(troubles, []);
  await page.close();
}

async function photograph(page, name) {
  if (process.env.PLUMB_SCREENSHOTS) await page.screenshot({ path: path.join(process.env.PLUMB_SCREENSHOTS, `${name}.png`) });
}

const CARDS = ".resource header button";

test("the overview puts the dangerous first, and can be filtered and searched", () =>
  visit("shop", async (page, texts) => {
    assert.deepEqual(await texts(CARDS), ["images", "private", "orders-db", "api-role", "api-nodes", "uploads"]);
    await photograph(page, "report");
    await page.getByRole("button", { name: "2 to replace" }).click();
    assert.deepEqual(await texts(CARDS), ["private", "orders-db"]);
    await page.getByRole("button", { name: "2 to replace" }).click();
    await page.getByRole("searchbox").fill("putobject");
    assert.deepEqual(await texts(".branch .name"), ["shop-prod", "backend", "api-role"]);
    await page.getByRole("searchbox").fill("vpc");
    assert.deepEqual(await texts(".branch .name"), []);
    await page.getByLabel("Show unchanged").check();
    assert.deepEqual(await texts(".branch .name"), ["shop-prod", "network", "vpc"]);
  }));

test("selecting a change shows its cause and lights up what it reaches", () =>
  visit("shop", async (page, texts) => {
    const lit = () => page.locator("g.reached").evaluateAll((boxes) => boxes.map((box) => box.dataset.name).sort());
    await page.getByLabel("Show unchanged").check();
    await page.getByRole("treeitem", { name: "private" }).click();
    assert.deepEqual(await lit(), ["api", "api-nodes", "orders-db", "orders-db-cpu"]);
    await photograph(page, "report-graph");
    await page.locator('g[data-name="orders-db"]').click();
    assert.deepEqual(await lit(), ["api", "orders-db-cpu"]);
    assert.deepEqual(await texts(".chain button"), ["private", "orders-db"]);
  }, { colorScheme: "dark", viewport: { width: 1280, height: 590 } }));

test("the keyboard reaches everything", () =>
  visit("shop", async (page, texts) => {
    const after = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
      return texts(CARDS);
    };
    assert.deepEqual(await after("j", "j", "j", "k"), ["private"]);
    assert.equal((await after("Escape")).length, 6);
    assert.deepEqual(await after("/", "ArrowDown", "ArrowDown", "ArrowDown"), ["network"]);
    assert.deepEqual(await after("ArrowLeft", "ArrowDown"), ["backend"]);
    assert.deepEqual(await after("ArrowRight"), ["orders-db"]);
    assert.deepEqual(await after("End"), ["images"]);
    assert.equal((await after("Enter", "Tab", "Enter")).length, 6);
  }));

test("the theme follows the system until it is switched", () =>
  visit("notices", async (page, texts) => {
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await page.emulateMedia({ colorScheme: "dark" });
    assert.notEqual(await background(), light);
    await page.getByRole("button", { name: "Light / dark" }).click();
    assert.equal(await background(), light);
    assert.match((await texts("main")).join(), /policy violation.*policy remediation.*deprecated.*aliases/s);
  }));

test("a phone needs no sideways scrolling", () =>
  visit("notices", async (page) => {
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 380);
  }, { viewport: { width: 380, height: 800 } }));

test("markup in names and values stays text", () =>
  visit("hostile", async (page, texts) => {
    await page.keyboard.press("j");
    assert.match((await texts(CARDS))[0], /^<\/script><img src=x/);
    assert.equal(await page.locator("img").count(), 0);
  }));

test("ten thousand resources never put more than a screenful in the page", () =>
  visit("large", async (page, texts) => {
    const small = async () => assert.ok((await page.locator("*").count()) < 2500);
    await page.getByLabel("Show unchanged").check();
    assert.deepEqual(await texts("#matches"), ["10001 shown"]);
    await small();
    await page.getByRole("tree").press("End");
    assert.deepEqual(await texts('[aria-selected="true"] .name'), ["service-9999"]);
    await page.getByRole("searchbox").fill("service-2");
    await page.getByRole("tree").press("Home");
    await page.getByRole("tree").press("ArrowDown");
    assert.match((await texts("#graph header"))[0], /reaches 5902 other resources/);
    await small();
  }));
