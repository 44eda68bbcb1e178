// Uses the generated SDK against the runtime's mocks.
import * as assert from "node:assert/strict";
import * as pulumi from "@pulumi/pulumi";
import * as shop from "./sdk";

const sent: Record<string, any> = {};
const known = <T>(output: pulumi.Output<T>) => new Promise<T>((resolve) => output.apply(resolve));
const isLoaded = (file: string) => Object.keys(require.cache).some((path) => path.endsWith(file));

async function main() {
    await pulumi.runtime.setMocks({
        newResource: ({ name, inputs, id }) => {
            sent[name] = inputs;
            return { id: id || name, state: { ...inputs, totalPrice: 7 } };
        },
        call: ({ token, inputs }) => (token.endsWith("delete") ? { result: `${inputs.text}@${inputs.at}` } : inputs),
    });
    assert.ok(!isLoaded("cart.js"));

    let options: pulumi.CustomResourceOptions = {};
    const watch: pulumi.ResourceTransformation = ({ opts }) => void (options = opts);
    const cart = new shop.Cart(
        "cart",
        { owner: "ann", password: "hush", tier: shop.lambda.Tier.Basic, rules: { web: [pulumi.output({ fromPort: 80 })] } },
        { additionalSecretOutputs: ["owner"], aliases: [{ name: "old" }], transformations: [watch] },
    );
    assert.equal(await known(cart.totalPrice), 7);
    assert.deepEqual(sent.cart.rules, { web: [{ fromPort: 80, protocol: "tcp" }] });
    assert.deepEqual([sent.cart.kind, sent.cart.tier, await pulumi.isSecret(cart.password)], ["cart", "b", true]);
    assert.deepEqual(options.additionalSecretOutputs, ["owner", "password"]);
    assert.deepEqual(options.aliases, [{ name: "old" }, { type: "shop:index/basket:Basket" }]);
    assert.equal(options.version, "1.2.0-beta.1");
    assert.ok(shop.Cart.isInstance(cart) && !shop.Object.isInstance(cart));

    // @ts-expect-error: `owner` is required.
    assert.throws(() => new shop.Cart("bare", {}), /Missing required property 'owner'/);
    assert.equal(await known(shop.Cart.get("found", "c-1", { owner: "bob" }).id), "c-1");

    process.env.SHOP_RETRIES = "5";
    const provider = new shop.Provider("provider", { rule: { fromPort: 1 } });
    await known(provider.urn);
    assert.deepEqual(sent.provider, { retries: "5", rule: '{"fromPort":1,"protocol":"tcp"}' });
    assert.ok(shop.Provider.isInstance(provider));

    await known(new shop.net.v1.Mall("mall", { cart, floors: 2 }).urn);
    assert.ok(shop.Cart.isInstance(sent.mall.cart));

    assert.equal((await shop.getCart({ rule: { fromPort: 2 } })).rule.protocol, "tcp");
    assert.equal(await known(shop.getCartOutput({ rule: { fromPort: cart.totalPrice } }).rule.fromPort), 7);
    assert.equal(await shop.delete_("a", 1), "a@1");

    assert.equal(shop.config.retries, 3);
    pulumi.runtime.setAllConfig({ "shop:retries": "9", "shop:enums": "true" });
    assert.deepEqual([shop.config.retries, shop.config.enums], [9, true]);
    console.log("done");
}

main();
