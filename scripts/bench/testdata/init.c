// The least that an init can do and be timed: it sends the host one byte.
#include <sys/socket.h>
#include <unistd.h>

#include <linux/vm_sockets.h>

int main(void) {
	struct sockaddr_vm host = {.svm_family = AF_VSOCK, .svm_cid = VMADDR_CID_HOST, .svm_port = PORT};
	int fd = socket(AF_VSOCK, SOCK_STREAM, 0);
	if (connect(fd, (struct sockaddr *)&host, sizeof host) != 0 || write(fd, "", 1) != 1)
		return 1;
	return pause();
}
