module hello

go 1.25

require github.com/pulumi/pulumi/sdk/v3 v3.272.0
