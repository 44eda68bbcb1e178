"""Uses the generated SDK against the runtime's mocks."""

import json
import os
import sys
from typing import Any, TypeVar

import pulumi
import pulumi_shop as shop

T = TypeVar("T")
sent: dict[str, Any] = {}


class Mocks(pulumi.runtime.Mocks):
    def new_resource(self, args: pulumi.runtime.MockResourceArgs) -> tuple[str, dict[str, Any]]:
        sent[args.name] = args.inputs
        return args.resource_id or args.name, {**args.inputs, "totalPrice": 7}

    def call(self, args: pulumi.runtime.MockCallArgs) -> Any:
        if args.token.endswith("delete"):
            return {"result": f"{args.args['text']}@{args.args['at']:.0f}"}
        return {**args.args, "totalPrice": 7}


async def known(output: pulumi.Output[T]) -> T:
    value = await output.future()
    assert value is not None
    return value


def refusal(**properties: Any) -> str:
    try:
        shop.Cart("refused", **properties)
    except TypeError as error:
        return str(error)
    return ""


async def check_resources() -> None:
    assert "pulumi_shop.cart" not in sys.modules
    options: list[pulumi.ResourceOptions] = []
    own = pulumi.ResourceOptions(
        additional_secret_outputs=["owner"], transformations=[lambda args: options.append(args.opts)]
    )
    rules: list[Any] = [{"from_port": 80}, shop.net.RuleArgs(from_port=81, next_hop={"from_port": 82})]
    cart = shop.Cart(
        "cart",
        own,
        owner="ann",
        password="hush",
        resource_name_="r",
        tier=shop.lambda_.Tier.BASIC,
        rules={"a_b": rules},
    )
    assert await known(cart.total_price) == 7
    assert sent["cart"]["rules"]["a_b"][0] == {"fromPort": 80, "protocol": "tcp"}
    assert [sent["cart"][key] for key in ("kind", "tier", "resourceName")] == ["cart", "b", "r"]
    assert await cart.password.is_secret()
    assert options[0].additional_secret_outputs == ["owner", "password"]
    assert len(options[0].aliases or []) == 1 and options[0].version == "1.2.0-beta.1"
    hop = ((await known(cart.rules)) or {})["a_b"][1].next_hop
    assert isinstance(hop, shop.net.outputs.Rule) and hop.from_port == hop["from_port"] == 82

    assert await known(shop.Cart("other", shop.CartArgs(owner="bob")).owner) == "bob"
    assert await known(shop.Cart.get("found", "c-1", owner="bob").id) == "c-1"
    assert refusal() == "Missing required property 'owner'"
    assert "'prot'" in refusal(owner="ann", rules={"a": [{"from_port": 1, "prot": 2}]})

    await known(shop.net.v1.Mall("mall", cart=cart, floors=2).urn)
    assert isinstance(sent["mall"]["cart"], shop.Cart)


async def check_the_rest() -> None:
    os.environ["SHOP_RETRIES"] = "5"
    await known(shop.Provider("provider", rule={"from_port": 1}).urn)
    assert sent["provider"]["retries"] == "5"
    assert json.loads(sent["provider"]["rule"]) == {"fromPort": 1, "protocol": "tcp"}

    from pulumi_shop.get_cart import GetCartResult

    found = shop.get_cart(rule={"from_port": 2})
    assert found.rule.protocol == "tcp" and type(await found) is GetCartResult
    lifted = shop.get_cart_output(rule={"from_port": pulumi.Output.from_input(3)})
    assert (await known(lifted)).rule.from_port == 3
    assert shop.delete("a", 1) == "a@1"

    assert shop.config.retries == 3
    pulumi.runtime.set_all_config({"shop:retries": "9"})
    assert [shop.config.retries, shop.config.enums] == [9, None]


async def main() -> None:
    pulumi.runtime.set_mocks(Mocks())
    await check_resources()
    await check_the_rest()
    print("done")


if __name__ == "__main__":
    import asyncio

    asyncio.run(main())
