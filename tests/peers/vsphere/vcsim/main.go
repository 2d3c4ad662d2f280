// Serves govmomi's simulator of vCenter, with one host. Its own command is not published as a Go module.
package main

import (
	"flag"
	"log"
	"net/url"

	"github.com/vmware/govmomi/simulator"
	_ "github.com/vmware/govmomi/vapi/simulator"
)

func main() {
	address := flag.String("listen", "127.0.0.1:8989", "where to listen")
	user := flag.String("user", "", "the only user")
	password := flag.String("password", "", "that user's password")
	vms := flag.Int("vms", 1, "how many VMs to begin with")
	flag.Parse()

	model := simulator.VPX()
	model.Cluster, model.Machine = 0, *vms
	if err := model.Create(); err != nil {
		log.Fatal(err)
	}
	model.Service.Listen = &url.URL{Host: *address, User: url.UserPassword(*user, *password)}
	model.Service.RegisterEndpoints = true
	model.Service.NewServer()
	log.Print("listening")
	select {}
}
