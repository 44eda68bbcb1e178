package main

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// server is `lab_server`. Its `fault` says how a creation goes wrong.
type server struct{}

var name = path.Root("name")

func (server) Metadata(_ context.Context, _ resource.MetadataRequest, reply *resource.MetadataResponse) {
	reply.TypeName = "lab_server"
}

func (server) Schema(_ context.Context, _ resource.SchemaRequest, reply *resource.SchemaResponse) {
	kept := []planmodifier.String{stringplanmodifier.UseStateForUnknown()}
	fixed := []planmodifier.String{stringplanmodifier.RequiresReplace()}
	reply.Schema = schema.Schema{Version: 1, Attributes: map[string]schema.Attribute{
		"id":       schema.StringAttribute{Computed: true, PlanModifiers: kept},
		"name":     schema.StringAttribute{Required: true, PlanModifiers: fixed},
		"fault":    schema.StringAttribute{Optional: true},
		"serial":   schema.Int64Attribute{Optional: true},
		"password": schema.StringAttribute{Optional: true, WriteOnly: true},
		"tags":     schema.MapAttribute{Optional: true, ElementType: types.StringType},
		"extra":    schema.DynamicAttribute{Optional: true},
		"timeouts": schema.SingleNestedAttribute{Optional: true, Attributes: map[string]schema.Attribute{
			"delete": schema.StringAttribute{Optional: true},
			"update": schema.StringAttribute{Optional: true},
		}},
		"disk": schema.SetNestedAttribute{Optional: true, NestedObject: schema.NestedAttributeObject{
			Attributes: map[string]schema.Attribute{
				"size_gb":   schema.Int64Attribute{Required: true},
				"device_id": schema.StringAttribute{Computed: true},
			},
		}},
	}}
}

func (server) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, reply *resource.IdentitySchemaResponse) {
	reply.IdentitySchema.Attributes = map[string]identityschema.Attribute{
		"name": identityschema.StringAttribute{RequiredForImport: true},
	}
}

func text(ctx context.Context, from tfsdk.State, attribute string) string {
	var value types.String
	from.GetAttribute(ctx, path.Root(attribute), &value)
	return value.ValueString()
}

func recordTimeout(ctx context.Context, from tfsdk.State, verb string) {
	var value types.String
	from.GetAttribute(ctx, path.Root("timeouts").AtName(verb), &value)
	if !value.IsNull() {
		record(verb + " within " + value.ValueString())
	}
}

// settle fills in all that is computed.
func settle(ctx context.Context, state *tfsdk.State, identity *tfsdk.ResourceIdentity) {
	var disks []struct {
		Size   int64        `tfsdk:"size_gb"`
		Device types.String `tfsdk:"device_id"`
	}
	state.GetAttribute(ctx, path.Root("disk"), &disks)
	for index := range disks {
		disks[index].Device = types.StringValue("sda")
	}
	state.SetAttribute(ctx, path.Root("disk"), disks)
	state.SetAttribute(ctx, path.Root("id"), "id-"+text(ctx, *state, "name"))
	identity.SetAttribute(ctx, name, text(ctx, *state, "name"))
}

func (server) Create(ctx context.Context, request resource.CreateRequest, reply *resource.CreateResponse) {
	record("create password=" + text(ctx, tfsdk.State(request.Config), "password"))
	reply.State.Raw = request.Plan.Raw
	settle(ctx, &reply.State, reply.Identity)
	reply.Private.SetKey(ctx, "receipt", []byte("42"))
	switch text(ctx, reply.State, "fault") {
	case "panic":
		panic("the rack is on fire")
	case "partial":
		reply.Diagnostics.AddAttributeError(path.Root("disk"), "Not attached", "The server exists.")
	case "lie":
		reply.State.SetAttribute(ctx, path.Root("serial"), 7)
	case "hang":
		<-ctx.Done()
		reply.Diagnostics.AddError("Interrupted", "The server exists.")
	}
}

func (server) Read(ctx context.Context, _ resource.ReadRequest, reply *resource.ReadResponse) {
	settle(ctx, &reply.State, reply.Identity)
}

func (server) ModifyPlan(context.Context, resource.ModifyPlanRequest, *resource.ModifyPlanResponse) {
	record("plan")
}

func (server) Update(ctx context.Context, request resource.UpdateRequest, reply *resource.UpdateResponse) {
	record("update")
	recordTimeout(ctx, tfsdk.State(request.Plan), "update")
	reply.State.Raw = request.Plan.Raw
	settle(ctx, &reply.State, reply.Identity)
}

func (server) Delete(ctx context.Context, request resource.DeleteRequest, _ *resource.DeleteResponse) {
	receipt, _ := request.Private.GetKey(ctx, "receipt")
	record("delete receipt=" + string(receipt))
	recordTimeout(ctx, request.State, "delete")
}

func (server) ImportState(ctx context.Context, request resource.ImportStateRequest, reply *resource.ImportStateResponse) {
	resource.ImportStatePassthroughWithIdentity(ctx, name, name, request, reply)
}

// oldName reads the name from version 0 of the schema, or from a `lab_machine`, where it lay in a block.
func oldName(stored []byte) string {
	var old struct {
		Naming []struct {
			HostName string `json:"host_name"`
		}
	}
	if err := json.Unmarshal(stored, &old); err != nil {
		panic(err)
	}
	return old.Naming[0].HostName
}

func (server) UpgradeState(context.Context) map[int64]resource.StateUpgrader {
	upgrade := func(ctx context.Context, request resource.UpgradeStateRequest, reply *resource.UpgradeStateResponse) {
		reply.State.Raw = tftypes.NewValue(reply.State.Schema.Type().TerraformType(ctx), nil)
		reply.State.SetAttribute(ctx, name, oldName(request.RawState.JSON))
	}
	return map[int64]resource.StateUpgrader{0: {StateUpgrader: upgrade}}
}

func (server) MoveState(context.Context) []resource.StateMover {
	move := func(ctx context.Context, request resource.MoveStateRequest, reply *resource.MoveStateResponse) {
		record("move from " + request.SourceTypeName)
		reply.TargetState.SetAttribute(ctx, name, oldName(request.SourceRawState.JSON))
	}
	return []resource.StateMover{{StateMover: move}}
}
