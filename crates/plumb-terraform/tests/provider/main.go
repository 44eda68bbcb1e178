// A provider on HashiCorp's own framework, speaking protocol 6, that can be told to misbehave.
package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	leases "github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	settings "github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

func main() {
	options := providerserver.ServeOpts{Address: "example.com/lab/lab"}
	if err := providerserver.Serve(context.Background(), func() provider.Provider { return lab{} }, options); err != nil {
		panic(err)
	}
}

// record notes a call in the working directory, where tests read it.
func record(call string) {
	file, _ := os.OpenFile("calls.log", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	defer file.Close()
	fmt.Fprintln(file, call)
}

type lab struct{}

func (lab) Metadata(_ context.Context, _ provider.MetadataRequest, reply *provider.MetadataResponse) {
	reply.TypeName = "lab"
}

func (lab) Schema(_ context.Context, _ provider.SchemaRequest, reply *provider.SchemaResponse) {
	reply.Schema.Attributes = map[string]settings.Attribute{
		"api_token": settings.StringAttribute{Optional: true, Sensitive: true},
		"zone":      settings.ListAttribute{Optional: true, ElementType: types.StringType},
	}
}

func (lab) Configure(context.Context, provider.ConfigureRequest, *provider.ConfigureResponse) {
	record("configure")
	// More than a pipe holds.
	fmt.Println(strings.Repeat("chatter ", 100_000))
}

func (lab) DataSources(context.Context) []func() datasource.DataSource { return nil }

func (lab) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{func() resource.Resource { return server{} }}
}

func (lab) EphemeralResources(context.Context) []func() ephemeral.EphemeralResource {
	return []func() ephemeral.EphemeralResource{func() ephemeral.EphemeralResource { return ticket{} }}
}

// ticket is an ephemeral resource that wants to be renewed once, at once.
type ticket struct{}

func (ticket) Metadata(_ context.Context, _ ephemeral.MetadataRequest, reply *ephemeral.MetadataResponse) {
	reply.TypeName = "lab_ticket"
}

func (ticket) Schema(_ context.Context, _ ephemeral.SchemaRequest, reply *ephemeral.SchemaResponse) {
	reply.Schema.Attributes = map[string]leases.Attribute{"code": leases.StringAttribute{Computed: true}}
}

func (ticket) Open(ctx context.Context, _ ephemeral.OpenRequest, reply *ephemeral.OpenResponse) {
	reply.Result.Set(ctx, struct {
		Code string `tfsdk:"code"`
	}{"open sesame"})
	reply.Private.SetKey(ctx, "stage", []byte(`"opened"`))
	reply.RenewAt = time.Now()
}

func (ticket) Renew(ctx context.Context, _ ephemeral.RenewRequest, reply *ephemeral.RenewResponse) {
	record("renew")
	reply.Private.SetKey(ctx, "stage", []byte(`"renewed"`))
}

func (ticket) Close(ctx context.Context, request ephemeral.CloseRequest, _ *ephemeral.CloseResponse) {
	stage, _ := request.Private.GetKey(ctx, "stage")
	record("close " + string(stage))
}
