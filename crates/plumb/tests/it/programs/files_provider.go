// A provider of files, whose ID is their path.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/pulumi/pulumi/sdk/v3/go/common/util/rpcutil"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"
)

type files struct {
	rpc.UnimplementedResourceProviderServer
}

const schema = `{"name": "files", "resources": {"files:index:File": {"inputProperties": {
	"path": {"type": "string"}, "content": {"type": "string"}}}}}`

func write(file *structpb.Struct) error {
	return os.WriteFile(file.Fields["path"].GetStringValue(), []byte(file.Fields["content"].GetStringValue()), 0o600)
}

func (files) GetSchema(context.Context, *rpc.GetSchemaRequest) (*rpc.GetSchemaResponse, error) {
	return &rpc.GetSchemaResponse{Schema: schema}, nil
}

func (files) Configure(context.Context, *rpc.ConfigureRequest) (*rpc.ConfigureResponse, error) {
	return &rpc.ConfigureResponse{}, nil
}

func (files) Check(_ context.Context, request *rpc.CheckRequest) (*rpc.CheckResponse, error) {
	return &rpc.CheckResponse{Inputs: request.News}, nil
}

func (files) Diff(context.Context, *rpc.DiffRequest) (*rpc.DiffResponse, error) {
	return &rpc.DiffResponse{}, nil
}

func (files) Create(_ context.Context, request *rpc.CreateRequest) (*rpc.CreateResponse, error) {
	file := request.Properties
	return &rpc.CreateResponse{Id: file.Fields["path"].GetStringValue(), Properties: file}, write(file)
}

func (files) Update(_ context.Context, request *rpc.UpdateRequest) (*rpc.UpdateResponse, error) {
	return &rpc.UpdateResponse{Properties: request.News}, write(request.News)
}

func (files) Read(_ context.Context, request *rpc.ReadRequest) (*rpc.ReadResponse, error) {
	content, err := os.ReadFile(request.Id)
	if err != nil {
		return &rpc.ReadResponse{}, nil
	}
	file, err := structpb.NewStruct(map[string]any{"path": request.Id, "content": string(content)})
	return &rpc.ReadResponse{Id: request.Id, Properties: file, Inputs: file}, err
}

func (files) Delete(_ context.Context, request *rpc.DeleteRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, os.Remove(request.Id)
}

func main() {
	server, err := rpcutil.ServeWithOptions(rpcutil.ServeOptions{Init: func(server *grpc.Server) error {
		rpc.RegisterResourceProviderServer(server, files{})
		return nil
	}})
	if err != nil {
		panic(err)
	}
	fmt.Println(server.Port)
	<-server.Done
}
