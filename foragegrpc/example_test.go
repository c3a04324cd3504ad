package foragegrpc_test

import (
	"context"
	"fmt"
	"log"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	testpb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/status"

	"github.com/forage/forage"
	"github.com/forage/forage/foragegrpc"
)

func ExampleUnaryServerInterceptor() {
	// At most 64 calls at once. Under lasting overload the rest get ResourceExhausted.
	pool, err := forage.NewPool(64, forage.WithShedding(0, 0))
	if err != nil {
		log.Fatal(err)
	}
	choose := func(context.Context, string) *forage.Pool { return pool }
	client, stop := start(grpc.NewServer(grpc.UnaryInterceptor(foragegrpc.UnaryServerInterceptor(choose))))
	defer stop()

	resp, err := client.UnaryCall(context.Background(), &testpb.SimpleRequest{})
	fmt.Println(resp.GetHostname(), err)

	pool.Release() // a closed pool refuses too
	_, err = client.UnaryCall(context.Background(), &testpb.SimpleRequest{})
	fmt.Println(err)
	// Output:
	// served <nil>
	// rpc error: code = Unavailable desc = the server has stopped taking calls
}

func ExampleStreamServerInterceptor() {
	pool, err := forage.NewPool(1)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Release()
	choose := func(context.Context, string) *forage.Pool { return pool }
	client, stop := start(grpc.NewServer(
		grpc.UnaryInterceptor(foragegrpc.UnaryServerInterceptor(choose)),
		grpc.StreamInterceptor(foragegrpc.StreamServerInterceptor(choose)),
	))
	defer stop()

	// Each stream stays open, yet leaves the one slot to the next.
	for range 2 {
		watch, err := client.StreamingOutputCall(context.Background(), &testpb.StreamingOutputCallRequest{})
		if err != nil {
			log.Fatal(err)
		}
		resp, err := watch.Recv()
		fmt.Println(string(resp.GetPayload().GetBody()), err)
	}
	// Output:
	// served <nil>
	// served <nil>
}

// A service stands in for one of your own.
type service struct {
	testpb.UnimplementedTestServiceServer
}

func (service) UnaryCall(_ context.Context, req *testpb.SimpleRequest) (*testpb.SimpleResponse, error) {
	return &testpb.SimpleResponse{Hostname: "served"}, status.Error(codes.Code(req.GetResponseStatus().GetCode()), "as asked")
}

func (service) StreamingOutputCall(_ *testpb.StreamingOutputCallRequest, stream testpb.TestService_StreamingOutputCallServer) error {
	err := stream.Send(&testpb.StreamingOutputCallResponse{Payload: &testpb.Payload{Body: []byte("served")}})
	if err == nil {
		<-stream.Context().Done()
	}
	return err
}

func start(server *grpc.Server) (client testpb.TestServiceClient, stop func()) {
	testpb.RegisterTestServiceServer(server, service{})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go server.Serve(listener)
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		log.Fatal(err)
	}
	return testpb.NewTestServiceClient(conn), func() {
		conn.Close()
		server.Stop()
	}
}
