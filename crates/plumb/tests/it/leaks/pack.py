from pulumi_policy import EnforcementLevel, PolicyPack, ResourceValidationPolicy


def quote(args, report):
    if args.resource_type == "kit:index:Part":
        report(f"judged {args.props['value']}")


PolicyPack("house", [ResourceValidationPolicy("quote", "Quotes", quote, EnforcementLevel.ADVISORY)])
