// The whole of a library that the driver's libdcmi.so needs beside it. Ours needs it only to load.
