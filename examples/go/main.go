// Writes a greeting and keeps a secret.
package main

import (
	"cmp"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

// These two types are built into plumb. For a cloud's, import its SDK.
type file struct {
	pulumi.CustomResourceState
	Path pulumi.StringOutput `pulumi:"path"`
}

type randomSecret struct {
	pulumi.CustomResourceState
	Value pulumi.StringOutput `pulumi:"value"`
}

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		name := cmp.Or(config.Get(ctx, "name"), "world")

		var greeting file
		err := ctx.RegisterResource("plumb:index:File", "greeting", pulumi.Map{
			"path":    pulumi.String("greeting.txt"),
			"content": pulumi.String("Hello, " + name + "!\n"),
		}, &greeting)
		if err != nil {
			return err
		}

		var token randomSecret
		err = ctx.RegisterResource("plumb:index:RandomSecret", "token", pulumi.Map{"length": pulumi.Int(24)}, &token)
		if err != nil {
			return err
		}

		ctx.Export("path", greeting.Path)
		ctx.Export("token", token.Value)
		return nil
	})
}
