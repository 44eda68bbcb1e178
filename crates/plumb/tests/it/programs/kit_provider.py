"""A provider whose objects are their inputs. The input `fault` makes a creation crash, hang or fail."""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import provider_pb2 as messages
from pulumi.runtime.proto import provider_pb2_grpc as services


class Provider(services.ResourceProviderServicer):
    parameter = ""

    def Parameterize(self, request: Any, context: Any) -> Any:
        self.parameter = request.value.value.decode()
        return messages.ParameterizeResponse(name=request.value.name, version=request.value.version)

    def GetSchema(self, request: Any, context: Any) -> Any:
        size, text = {"partSize": {"type": "integer"}}, {"type": "string"}
        part = {"inputProperties": size, "properties": size | {"mood": text, "value": text}}
        return messages.GetSchemaResponse(
            schema=json.dumps({"name": "kit", "resources": {"kit:index:Part": part}})
        )

    def Configure(self, request: Any, context: Any) -> Any:
        if "broken" in request.args:
            context.abort(grpc.StatusCode.UNKNOWN, "no credentials")
        return messages.ConfigureResponse(acceptSecrets=True, supports_autonaming_configuration=True)

    def Check(self, request: Any, context: Any) -> Any:
        if request.HasField("autonaming"):
            request.news["value"] = request.autonaming.proposed_name
        return messages.CheckResponse(inputs=request.news)

    def Diff(self, request: Any, context: Any) -> Any:
        return messages.DiffResponse()

    def Create(self, request: Any, context: Any) -> Any:
        fault = dict(request.properties).get("fault")
        if fault == "crash":
            print("out of cheese", file=sys.stderr, flush=True)
            os._exit(7)
        if fault == "hang":
            Path("pid.new").write_text(str(os.getpid()))
            Path("pid.new").rename("pid")
            time.sleep(60)
        if fault == "quote":
            print("given", request.properties["value"], file=sys.stderr, flush=True)
            context.abort(grpc.StatusCode.UNKNOWN, f"refused {request.properties['value']['value']}")
        if fault == "once" and not Path("failed").exists():
            Path("failed").touch()
            context.abort(grpc.StatusCode.UNKNOWN, "try again")
        request.properties["mood"] = self.parameter or os.environ.get("KIT_MOOD", "calm")
        return messages.CreateResponse(id=request.name, properties=request.properties)

    def Update(self, request: Any, context: Any) -> Any:
        return messages.UpdateResponse(properties=request.news)

    def Delete(self, request: Any, context: Any) -> Empty:
        return Empty()

    def Invoke(self, request: Any, context: Any) -> Any:
        return messages.InvokeResponse(**{"return": request.args})


server = grpc.server(ThreadPoolExecutor(8))
services.add_ResourceProviderServicer_to_server(Provider(), server)
port = server.add_insecure_port("127.0.0.1:0")
server.start()
print(port, flush=True)
server.wait_for_termination()
