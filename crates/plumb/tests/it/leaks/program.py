import base64
import json
import os
import urllib.parse

import pulumi
from kit import Options, Part

settings = pulumi.Config()
token = settings.require_secret("token")
made = pulumi.Output.secret(os.environ["MADE"])
referenced = pulumi.StackReference("organization/other/dev").get_output("key")
marks_mood = Options(additional_secret_outputs=["mood"])


def forms(text):
    return " ".join(
        [text, json.dumps(text), urllib.parse.quote(text), base64.b64encode(text.encode()).decode()]
    )


token.apply(lambda text: print("printed", forms(text)))
token.apply(lambda text: pulumi.warn(forms(text)))
part = Part("part", marks_mood, value=token, nested={"list": [made, "open"]}, referenced=referenced)
script = {"create": "sh spy.sh && echo $KEY | tr a-z A-Z", "environment": {"KEY": part.value}, "stdout": None}
command = pulumi.CustomResource("plumb:index:Command", "command", script)
if settings.get("fails"):
    Part("refused", marks_mood, value=token, fault="quote")
    pulumi.CustomResource(
        "plumb:index:Command", "failing", script | {"create": "echo $KEY | tr a-z A-Z; false"}
    )
pulumi.export("all", {"derived": token.apply(str.upper), "mood": part.mood, "printed": command.stdout})
