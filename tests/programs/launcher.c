/* An application whose work is all in a library of its own. */
void plugin_entry(void);

int main(void) {
    plugin_entry();
    return 0;
}
