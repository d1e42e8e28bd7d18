// jit ARCH KIND OUTPUT INPUT...: links with nvJitLink, into a `cubin` or into `ptx`.
#include <fstream>
#include <iostream>
#include <string>
#include <nvJitLink.h>

int main(int count, char **words) {
    std::string arch = std::string("-arch=") + words[1];
    bool as_ptx = std::string(words[2]) == "ptx";
    const char *options[] = {arch.c_str(), "-lto", "-ptx"};
    nvJitLinkHandle link;
    if (nvJitLinkCreate(&link, as_ptx ? 3 : 2, options)) return 2;
    bool failed = false;
    for (int i = 4; i < count; i++) failed |= nvJitLinkAddFile(link, NVJITLINK_INPUT_ANY, words[i]);
    failed = failed || nvJitLinkComplete(link);
    size_t size = 0;
    nvJitLinkGetErrorLogSize(link, &size);
    std::string text(size, 0);
    nvJitLinkGetErrorLog(link, text.data());
    std::cerr << text.c_str();
    if (failed || (as_ptx ? nvJitLinkGetLinkedPtxSize : nvJitLinkGetLinkedCubinSize)(link, &size)) return 1;
    text.resize(size);
    if (as_ptx ? nvJitLinkGetLinkedPtx(link, text.data()) : nvJitLinkGetLinkedCubin(link, text.data())) return 1;
    std::ofstream(words[3], std::ios::binary) << text;
}
